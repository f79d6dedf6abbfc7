"""Reaches a MySQL or MariaDB server for ML Metadata.

Its built-in client can't do TLS or MySQL 8's default login, and does not say why it failed. So
PyMySQL logs in, and ML Metadata talks through that connection.
"""
