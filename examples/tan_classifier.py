"""Classify with a tree-augmented naive Bayes network."""

from clinic import patients

from pgmpy_hybrid import ChowLiuTree, fit_parameters

train, test = patients(), patients(300, seed=1)
model = fit_parameters(ChowLiuTree(train).estimate("tan", class_node="flu"), train)
predicted = model.predict(test.drop(columns="flu"))
print(f"Accuracy on new patients: {(predicted.flu == test.flu).mean():.0%}")
print(f"Always answering 'no': {(test.flu == 'no').mean():.0%}")
