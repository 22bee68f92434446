# Import, replay and export, on files as people save them.

set(path ${PROJECT_SOURCE_DIR}/tests/e2e/protocol:${PROJECT_BINARY_DIR}/tests/e2e/protocol)
nearfield_unittests(files 300 PYTHONPATH=${path})
