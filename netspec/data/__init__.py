"""Tables, codes and bindings, and the batches of items that they make."""
