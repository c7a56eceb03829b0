"""Learn a small network whose truth is known, fit it, and ask it a question."""

import numpy as np
import pandas as pd

from pgmpy_hybrid import HybridSearch, fit_parameters

random = np.random.default_rng(0)


def happens(chance):
    return random.random(5000) < chance


rain, sprinkler = happens(0.3), happens(0.4)
wet_grass = happens(np.where(rain | sprinkler, 0.9, 0.05))
columns = {
    "rain": rain,
    "sprinkler": sprinkler,
    "wet_grass": wet_grass,
    "muddy_shoes": happens(np.where(wet_grass, 0.7, 0.1)),
    "mail": happens(0.5),
}
data = pd.DataFrame({name: np.where(values, "yes", "no") for name, values in columns.items()})
truth = {("rain", "wet_grass"), ("sprinkler", "wet_grass"), ("wet_grass", "muddy_shoes")}

search = HybridSearch(data)
dag = search.estimate()
print("Learned from 5,000 rows:")
for parent, child, strength in dag.edges(data="strength"):
    print(f"  {parent} -> {child}  (strength {strength:.2f})")
print("The same as the true network:", set(dag.edges) == truth)

print("\nWhy is there no arc from rain to muddy_shoes?")
print(search.explain("rain", "muddy_shoes"))

print("\nDid it rain, given muddy shoes and no sprinkler?")
model = fit_parameters(dag, data)
print(model.query("rain", evidence={"muddy_shoes": "yes", "sprinkler": "no"}).round(3).to_string())
