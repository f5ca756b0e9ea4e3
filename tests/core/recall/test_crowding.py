from memsluice.domain.identity import Subject
from memsluice.stores.index import Where
from memsluice_schemas.recall import Query
from support import arrival, said, store


def test_two_thousand_near_identical_facts_of_one_user_do_not_hide_anothers(runtime, tenant):
    crowd = [
        arrival(tenant, "ana", said(f"I own kayak {number % 50}.", number / 24, remember="always"))
        for number in range(2000)
    ]
    store(runtime, [*crowd, arrival(tenant, "ben", said("I own a canoe."))])
    assert runtime.index.count(Subject(tenant, "ana"), Where()) == 2000
    result = runtime.recaller.recall(Subject(tenant, "ben"), Query(user_id="ben", query="Which kayak or boat?"))
    assert [item.text for item in result.items] == ["I own a canoe."]
