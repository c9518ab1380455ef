package upkeep
