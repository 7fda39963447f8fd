//! Finds static control parts and lifts them to the model.
