"""From a raw table, with no cleaning, to questions on raw values. Writes checkups.json."""

from clinic import checkups

from pgmpy_hybrid import HybridSearch, Network, fit_parameters

data = checkups()
print(data.head())

model = fit_parameters(HybridSearch(data).estimate(), data)
print(model.cut_points)

patient = {"age": 60, "cholesterol": 287.5, "sex": "male"}
print(model.query("disease", evidence=patient))

print("How does the risk change with age?")
effects = model.effects("disease", "yes", reference={"age": 50}).query("variable == 'age' and how == 'observed'")
print(effects[["state", "probability", "ratio", "ratio_low", "ratio_high"]].round(2))

print("Which blood pressure would we expect?")
print(model.predict(checkups(5, seed=1).drop(columns="blood_pressure")).round(1))

model.save("checkups.json")
loaded = Network.load("checkups.json")
print("The saved model agrees:", loaded.query("disease", patient).equals(model.query("disease", patient)))
