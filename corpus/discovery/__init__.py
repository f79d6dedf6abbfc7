"""From what the user typed to tables: paths, URLs, archives and the layouts of folders."""
