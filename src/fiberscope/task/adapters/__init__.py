"""Objects of other libraries, as rules and concepts. None of those libraries is imported until one is passed."""
