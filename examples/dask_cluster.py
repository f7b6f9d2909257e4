"""Counts a plate on a Dask cluster, and prints each well's total.

    pip install "fluocount[dask]" distributed
    python dask_cluster.py FOLDER       # of files named like B03_s1.tif

For another cluster, give `Client` its address. Its workers must see the folder under the same path.
"""

import sys

from distributed import Client, LocalCluster

import fluocount.dask


def main(folder: str) -> None:
    cluster = LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster):
        counts = fluocount.dask.counts(folder, name_pattern="{well}_s{site}", split=True)
        totals = counts.groupby("well")["objects"].sum().compute()
    totals.sort_index().to_csv(sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
