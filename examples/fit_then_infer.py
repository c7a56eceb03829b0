"""Learn from records with gaps, fit the tables, then query, predict and save. Writes clinic.json."""

import numpy as np
from clinic import patients

from pgmpy_hybrid import HybridSearch, Network, fit_parameters

data = patients()
data = data.mask(np.random.default_rng(1).random(data.shape) < 0.1)

search = HybridSearch(data)
model = fit_parameters(search.estimate(), data)
print(search.summary())
print(model.query("flu", evidence={"cough": "yes", "smoker": "no"}))
print(model.predict(patients(5, seed=2).drop(columns="flu")))

print("What raises the risk of a cough?")
effects = model.effects("cough", "yes").query("how == 'set' and difference > 0")
print(effects[["variable", "state", "difference", "difference_low", "difference_high", "unsettled"]].round(2))

model.save("clinic.json")
print(Network.load("clinic.json").query("cough", do={"vaccinated": "yes"}))
