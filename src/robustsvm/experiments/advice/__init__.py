"""The book's advice as predictions, and their test on tables that nothing else uses."""
