"""The classic family: teaching networks over word ids, built from a few parts."""
