package refs

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// A later release may add keys to a record without raising its version. Whatever rewrites the record
// copies them over, so that releases can share a remote.

// object is a JSON object whose values have not been decoded.
type object map[string]json.RawMessage

// parseObject returns nil for anything but an object.
func parseObject(data []byte) (o object) {
	_ = json.Unmarshal(data, &o)
	return o
}

// withUnknown returns next together with the keys of old that a T does not hold.
func withUnknown[T any](next, old json.RawMessage) json.RawMessage {
	var decoded T
	if json.Unmarshal(old, &decoded) != nil {
		return next
	}
	// What decoding and encoding again loses is unknown, or is a zero value, which is harmless to copy.
	encoded, err := json.Marshal(decoded)
	if err != nil || bytes.Equal(encoded, old) {
		return next
	}
	merged, known := parseObject(old), parseObject(encoded)
	maps.DeleteFunc(merged, func(key string, _ json.RawMessage) bool { return known[key] != nil })
	if len(merged) == 0 {
		return next
	}
	maps.Copy(merged, parseObject(next))
	return mustEncode(merged)
}

// mustEncode encodes values that were cut from valid JSON, which cannot fail.
func mustEncode[T object | []json.RawMessage](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// keepUnknown returns the claim record next, with the unknown keys of an earlier one. Those of a
// holder, a kept result, a landing or a finding are kept only while it is the same one.
func keepUnknown(next, old json.RawMessage) json.RawMessage {
	was, now := Claim{Version: Version}, Claim{}
	if json.Unmarshal(old, &was) != nil || json.Unmarshal(next, &now) != nil {
		return next
	}
	if encoded, _ := json.Marshal(was); bytes.Equal(encoded, old) {
		return next
	}
	from, to := parseObject(old), parseObject(withUnknown[Claim](next, old))
	if was.Holder != nil && now.Holder != nil && was.Holder.Token == now.Holder.Token {
		to["holder"] = withUnknown[Holder](to["holder"], from["holder"])
	}
	if was.Kept != nil && now.Kept != nil && was.Kept.Attempt == now.Kept.Attempt {
		to["kept"] = withUnknown[Kept](to["kept"], from["kept"])
	}
	if was.Landed != nil && now.Landed != nil && was.Landed.Key == now.Landed.Key {
		to["landed"] = withUnknown[Landed](to["landed"], from["landed"])
	}
	if was.Proposal != nil && now.Proposal != nil && was.Proposal.Branch == now.Proposal.Branch {
		to["proposal"] = withUnknown[Proposal](to["proposal"], from["proposal"])
	}
	var oldFindings, findings []json.RawMessage
	if json.Unmarshal(from["findings"], &oldFindings) == nil && json.Unmarshal(to["findings"], &findings) == nil {
		for i, finding := range now.Findings {
			if at := slices.Index(was.Findings, finding); at >= 0 {
				findings[i] = withUnknown[Finding](findings[i], oldFindings[at])
			}
		}
		to["findings"] = mustEncode(findings)
	}
	return mustEncode(to)
}

// verbatim is a record that is never changed, and so is written back exactly as it was read.
type verbatim[T Result | Landed] struct {
	value T
	json  json.RawMessage
}

func (v *verbatim[T]) UnmarshalJSON(data []byte) error {
	v.json = bytes.Clone(data)
	return json.Unmarshal(data, &v.value)
}

func (v verbatim[T]) MarshalJSON() ([]byte, error) { return v.json, nil }
