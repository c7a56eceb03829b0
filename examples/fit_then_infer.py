"""Learn from records with gaps, fit the tables, then query and predict."""

import numpy as np
from clinic import patients

from pgmpy_hybrid import HybridSearch, fit_parameters

from pgmpy.inference import VariableElimination  # isort: skip

data = patients()
data = data.mask(np.random.default_rng(1).random(data.shape) < 0.1)

search = HybridSearch(data)
model = fit_parameters(search.estimate(), data)
print(search.summary())
print(VariableElimination(model).query(["flu"], evidence={"cough": "yes", "smoker": "no"}))
print(model.predict(patients(5, seed=2).drop(columns="flu"), n_jobs=1))
