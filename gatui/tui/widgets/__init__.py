"""The parts that pages are made of. Each draws only the lines that are visible."""
