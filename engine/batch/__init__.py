"""Many collages from files to files, on this machine or on a Dask cluster."""
