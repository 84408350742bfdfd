"""Folds records into the present. Pure: nothing here reads or writes."""
