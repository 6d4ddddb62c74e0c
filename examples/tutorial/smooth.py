"""Moves each row to the mean of its nearest neighbours, then applies average linkage."""

import sys

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial import KDTree

cluster_count, neighbour_count = int(sys.argv[1]), int(sys.argv[2])
rows = np.loadtxt(sys.stdin, delimiter=",", skiprows=1)

_, neighbours = KDTree(rows).query(rows, range(1, neighbour_count + 1))
smoothed = rows[neighbours].mean(axis=1)
print(*fcluster(linkage(smoothed, "average"), cluster_count, "maxclust"), sep="\n")
