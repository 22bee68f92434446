# Live writers of the Python client, through one `kill -9` after another.

set(path ${PROJECT_SOURCE_DIR}/client/python:${PROJECT_SOURCE_DIR}/tests/support)
nearfield_unittests(crashes 900 PYTHONPATH=${path})
