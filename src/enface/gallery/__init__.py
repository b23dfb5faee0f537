"""The store, and the decision between a name and "unknown": scores -> Match."""
