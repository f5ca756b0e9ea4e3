"""Filters and searches in OpenSearch's query language."""

from typing import Any

import numpy as np

from memsluice.domain.entry import Position
from memsluice.domain.identity import Subject
from memsluice.stores import labels
from memsluice.stores.index import Search, TermStatistics, Where, said_within
from memsluice.stores.opensearch.mapping import vector_field
from memsluice.support.clock import microseconds

_WITH_ENTRY = {"_source": ["body"], "seq_no_primary_term": True, "track_total_hits": False}


def matching(subject: Subject | None, where: Where, ranked_by: Any = None) -> dict[str, Any]:
    # Routing only picks the shard, which other subjects share.
    filters: list[Any] = [{"term": {"subject": subject.key}}] if subject else []
    filters += [{"terms": {"labels": group}} for group in where.labels]
    if where.keys is not None:
        filters.append({"terms": {"key": where.keys}})
    if where.tenant:
        filters.append({"term": {"tenant": where.tenant}})
    if where.since:
        filters.append({"range": {"said": {"gte": microseconds(where.since)}}})
    if where.until:
        filters.append({"range": {"said": {"lte": microseconds(where.until)}}})
    if where.during:
        first, last = said_within(where.during)
        said = {"range": {"said": {"gte": first, "lte": last}}}
        happened = {"range": {"happened": {"gte": where.during.start, "lte": where.during.end}}}
        filters.append({"bool": {"should": [said, happened]}})
    wants_erased = any(labels.ERASED in group for group in where.labels)
    without = where.without if wants_erased else (*where.without, labels.ERASED)
    clauses = {"filter": filters, "must_not": {"terms": {"labels": without}}}
    return {"bool": {**clauses, "must": ranked_by} if ranked_by else clauses}


def in_order(subject: Subject, where: Where, size: int, after: Position | None, newest_first: bool) -> dict[str, Any]:
    order = [{field: "desc" if newest_first else "asc"} for field in ("said", "sequence", "key")]
    body = {"query": matching(subject, where), "size": size, "sort": order, **_WITH_ENTRY}
    return {**body, "search_after": after} if after else body


def ranked(subject: Subject, search: Search) -> dict[str, Any]:
    ranked_by: dict[str, Any]
    if search.vector is not None:
        params = {
            "field": f"parts.{vector_field(len(search.vector))}",
            "query_value": np.frombuffer(search.vector, np.int8),
            "space_type": "cosinesimil",
        }
        script = {"lang": "knn", "source": "knn_score", "params": params}
        scored = {"script_score": {"query": {"term": {"parts.subject": subject.key}}, "script": script}}
        ranked_by = {"nested": {"path": "parts", "score_mode": "max", "query": scored}}
    elif search.terms is not None:
        ranked_by = {"match": {"terms": " ".join(labels.scoped_terms(subject.key, search.terms))}}
    else:
        return in_order(subject, search.where, search.size, None, newest_first=True)
    return {"query": matching(subject, search.where, ranked_by), "size": search.size, **_WITH_ENTRY}


def counting(subject: Subject | None, where: Where) -> dict[str, Any]:
    return {"query": matching(subject, where), "size": 0, "track_total_hits": True}


def counting_terms(subject: Subject, statistics: TermStatistics) -> dict[str, Any]:
    each = [{"term": {"terms": term}} for term in labels.scoped_terms(subject.key, statistics.terms)]
    return counting(subject, statistics.where) | ({"aggs": {"terms": {"filters": {"filters": each}}}} if each else {})


def listing_subjects(where: Where, tenant: str | None, size: int, after: Subject | None) -> dict[str, Any]:
    composite: dict[str, Any] = {
        "size": size,
        "sources": [{field: {"terms": {"field": field}}} for field in ("tenant", "user_id")],
    }
    if after:
        composite["after"] = {"tenant": after.tenant, "user_id": after.user_id}
    query = matching(None, where, {"term": {"tenant": tenant}} if tenant else None)
    return {"query": query, "size": 0, "aggs": {"subjects": {"composite": composite}}}
