import pytest

from memsluice import Misconfigured
from memsluice.settings import load_settings


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"PARTITIONS": "none"}, "MEMSLUICE_PARTITIONS: Input should be a valid integer"),
        ({"OPENSEARCH_URL": "localhost:9200"}, "MEMSLUICE_OPENSEARCH_URL: must start with http://"),
        ({"REDIS_URL": "hunter2@localhost"}, "MEMSLUICE_REDIS_URL: must start with redis://"),
        ({"LLM_URL": "http://127.0.0.1:1/v1"}, "also set MEMSLUICE_LLM_MODEL"),
        ({"UTILITY_JUDGE": "llm"}, "needs MEMSLUICE_LLM_URL"),
        ({"LOW_THRESHOLD": "0.9"}, "must not exceed MEMSLUICE_HIGH_THRESHOLD"),
        ({"KAFKA_SECURITY_PROTOCOL": "SASL_SSL"}, "needs MEMSLUICE_KAFKA_SASL_USERNAME"),
        ({"ADMIN_KEY": "hunter2"}, "MEMSLUICE_ADMIN_KEY"),
        ({"DISABLE": "links"}, "give MEMSLUICE_DISABLE as JSON"),
    ],
)
def test_a_bad_setting_names_its_variable_and_not_its_value(monkeypatch, environment, message):
    for name, value in environment.items():
        monkeypatch.setenv(f"MEMSLUICE_{name}", value)
    with pytest.raises(Misconfigured, match=message) as caught:
        load_settings()
    assert "hunter2" not in str(caught.value)


def test_an_empty_variable_is_unset_and_secrets_do_not_print(monkeypatch):
    monkeypatch.setenv("MEMSLUICE_LLM_URL", "")
    settings = load_settings(redis_url="redis://:hunter2@localhost", api_key="hunter2")
    assert settings.llm_url is None and "hunter2" not in repr(settings)
