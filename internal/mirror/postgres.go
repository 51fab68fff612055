package mirror

import (
	"fmt"
	"strings"

	store "github.com/reckon/reckon/internal/store/sql"
)

var postgresDialect = &dialect{
	identifierQuote: `"`,
	types:           strings.NewReplacer("{id}", "bytea", "{blob}", "bytea"),
	now:             "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint",
	settings: fmt.Sprintf(`SET LOCAL lock_timeout = 1000; SET LOCAL idle_in_transaction_session_timeout = %d;
		SET LOCAL plan_cache_mode = force_custom_plan`,
		serverIdle.Milliseconds()),
	describe: `SELECT attname, format_type(COALESCE(NULLIF(typbasetype, 0), atttypid), -1), EXISTS (
			SELECT FROM pg_index WHERE indrelid = attrelid AND indisunique AND indnkeyatts = 1 AND indkey[0] = attnum AND indpred IS NULL
		), FALSE
		FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
		WHERE attrelid = to_regclass(concat_ws('.', quote_ident(NULLIF(?, '')), quote_ident(?))) AND attnum > 0 AND NOT attisdropped`,
	asText: "%s::text",
	// This lock lets rows that refer to the locked one be inserted meanwhile.
	forUpdate: " FOR NO KEY UPDATE",

	ownIDIn: func(ids []string) (string, []any) { return "id = ANY(?)", list(asBytes(ids)) },
	idIn: func(t *table, ids []string) (string, []any) {
		return fmt.Sprintf("%s = ANY(?::text[]::%s[])", t.id, t.idType), list(ids)
	},
	idAfter: func(t *table, id string) (string, []any) {
		return fmt.Sprintf("%s > ?::text::%s", t.id, t.idType), list(id)
	},
	update: func(t *table, totals []total) (string, []any) {
		return fmt.Sprintf("UPDATE %s SET %s = given.value FROM unnest(?::text[]::%s[], ?::bigint[]) AS given (id, value) WHERE %s = given.id",
			t.name, t.column, t.idType, t.id), list(idsOf(totals), valuesOf(totals))
	},
	orUpdate: store.PostgresOrUpdate,
	putRecords: func(mirror, version int64, totals []total) (string, []any) {
		return "SELECT ?, ?, * FROM unnest(?::bytea[], ?::bigint[])", list(mirror, version, asBytes(idsOf(totals)), valuesOf(totals))
	},
}

func asBytes(ids []string) [][]byte {
	converted := make([][]byte, len(ids))
	for i, id := range ids {
		converted[i] = []byte(id)
	}
	return converted
}

func valuesOf(totals []total) []int64 {
	values := make([]int64, len(totals))
	for i, t := range totals {
		values[i] = t.Value
	}
	return values
}
