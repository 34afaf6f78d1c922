# Six documents for SameAsKubectlTest. Its server takes any spec.
---
---
apiVersion: flushpoint.dev/v1alpha1
kind: ServiceDiagnosis
metadata: {generateName: scalars-, namespace: default, labels: {quoted: "yes", day: 2026-01-31}}
spec:
  booleans: [True, TRUE, yes, Y, on, Off, n, NO, tRUE, "true", 'no']
  integers: [010, 0o17, 0x1F, -0b11, 1_000, +7, 08, 9223372036854775807]
  floats: [1.0, 1e3, .5, -1.5E-3, 09.5, 1e400]
  strings: [2026-01-31, 2026-01-31T12:00:00Z, 1:30, 30s, 1.2.3, 0x, _1, =, é😀]
  nulls: [~, null, Null, nULL]
  tags: [!!str 1, !!int "1", !!float 2, !!binary aGk=, !other 1]
  keys: {on: a, 010: b, "no": c}
  tabs:	"a	b"	# Tabs separate these words.
--- # A comment may follow the dashes.
apiVersion: flushpoint.dev/v1alpha1
kind: ServiceDiagnosis
metadata: {generateName: anchors-, namespace: default}
spec:
  first: &first {a: 1, b: 1}
  second: &second {b: 2, c: [2]}
  alias: *first
  keyAfterMerge: {<<: *first, a: 3}
  keyBeforeMerge: {a: 3, <<: *first}
  mergedList: {<<: [*first, *second]}
  twice: {a: 1}
  twice: {b: 2}
...
---
# Only a comment.
---
apiVersion: v1
kind: List
items:
- &item {apiVersion: flushpoint.dev/v1alpha1, kind: ServiceDiagnosis, metadata: {generateName: item-, namespace: default}}
- *item
---
apiVersion: flushpoint.dev/v1alpha1
kind: ServiceDiagnosisList
items:
- metadata: {generateName: kind-of-the-list-, namespace: default}
---
apiVersion: flushpoint.dev/v1alpha1
kind: ServiceDiagnosis
metadata: {generateName: blocks-, namespace: default}
spec:
  folded: >-
    one
    line
  last: |
    two
    lines
