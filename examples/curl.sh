#!/bin/sh
# Remember and recall over HTTP. Start a server first: memsluice serve
set -eu

post() {
  curl --silent --show-error --fail-with-body "${MEMSLUICE_URL:-http://127.0.0.1:8420}$1" \
    ${MEMSLUICE_API_KEY:+--header "Authorization: Bearer $MEMSLUICE_API_KEY"} \
    --header 'Content-Type: application/json' --data "$2"
  echo
}

# With "wait", the answer comes once the turns are searchable. Sending an id again stores nothing new.
post /v1/turns '{
  "wait": true,
  "turns": [
    {"id": "msg-1", "user_id": "ana", "role": "assistant", "text": "Any allergies?"},
    {"id": "msg-2", "user_id": "ana", "role": "user", "text": "I am allergic to sesame."}
  ]
}'

post /v1/recall '{"user_id": "ana", "query": "What am I allergic to?"}'
