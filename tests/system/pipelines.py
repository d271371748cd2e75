"""Made-up runs of kind "pipeline", of any shape."""

from results import document


def pipeline_run(loads, edges, name="made-up"):
    """`loads` maps each stage to its load. The busiest is blamed."""
    busiest = max(loads, key=loads.get)
    return {
        "kind": "pipeline", "name": name, "status": "valid", "notes": [name], "parameters": {},
        "metrics": {"seconds": 4, "items_per_second": 250},
        "stages": [{"name": stage, "workers": 1, "pool": name,
                    "metrics": {"load_percent": load, "working_percent": load, "items": 1000}}
                   for stage, load in loads.items()],
        "channels": [{"name": f"{a} → {b}", "from": [a], "to": [b], "unit": "items", "capacity": 8,
                      "metrics": {"mean_fill_percent": loads[b], "drops": 3}} for a, b in edges],
        "verdict": {"limit": "cpu", "stage": busiest, "text": f"{busiest} is it.", "repair": name,
                    "moved": True},
        "what_if": [{"change": "twice_as_fast", "stage": busiest, "gain_percent": 40,
                     "items_per_second": 350, "next_limit": "stage", "next_stage": busiest}],
        "timeline": [{"start_seconds": second, "seconds": 1, "steady": second > 0,
                      "items_per_second": 250, "bottleneck": busiest if second > 1 else None,
                      "load_percent": [load * (second + 1) / 4 for load in loads.values()],
                      "fill_percent": [loads[b] for _, b in edges]} for second in range(4)],
    }


def diamond(text=""):
    """A fan-out, a join, an edge that passes two layers, and a way back."""
    loads = {"read": 10, "left": 30, "right": 100, "filter": 20, "join": 50}
    edges = [("read", "left"), ("read", "right"), ("right", "filter"), ("left", "join"),
             ("filter", "join"), ("read", "join"), ("join", "read")]
    return document([pipeline_run({text + stage: load for stage, load in loads.items()},
                                  [(text + a, text + b) for a, b in edges], text + "run")])


def chain(length):
    loads = {f"stage {index}": index * 37 % 101 for index in range(length)}
    return document([pipeline_run(loads, list(zip(loads, list(loads)[1:])))])
