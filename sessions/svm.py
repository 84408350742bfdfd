"""The objective of svm.toml: a support vector machine on scikit-learn's digits."""

from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

images, digits = load_digits(return_X_y=True)


def accuracy(p):
    model = SVC(C=p.C, gamma=p.gamma, kernel=p.kernel, degree=p.degree)
    return cross_val_score(model, images, digits, cv=3).mean()
