portico_test(rollout SOURCES deployment_test.cpp model_rollout_test.cpp USES rollout)
