"""ergmx's exchange algorithm in four chains, for a task given as JSON. It prints the draws and their cost."""

import json
import os
import sys
import time

os.environ["RAYON_NUM_THREADS"] = "1"

import ergmx
import networkx

task, graph = json.loads(sys.argv[1]), networkx.Graph()
graph.add_nodes_from(range(task["nodes"]))
graph.add_edges_from(task["edges"])
formula = "edges + gwesp(0.2, fixed=TRUE)" if task["weighted"] else "edges + kstar(2)"
lengths = {"burn_in": 50, "main_iters": task["steps"], "aux_iters": task["auxiliary"]}
began = time.process_time()
fit = ergmx.bergm(graph, formula, prior_sigma=task["variance"], gamma=1, seed=1, **lengths)
print(json.dumps({"seconds": time.process_time() - began, "draws": fit.chains.tolist()}))
