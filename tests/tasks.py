from lederr.structures import Task

WITH_PLACES = [task for task in Task if task is not Task.CLASSES]
