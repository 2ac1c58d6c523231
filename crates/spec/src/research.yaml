# A review after the PRISMA method. It starts with {question?, area, library, searcher, screener, categories, suspects, agents}.
# Each stage writes the records that it keeps, by id, and those that it drops, with why.
name: research
namespace: casehive
version: '1'
title: Review what is known about the weakest area

semanticData:
  # What a text must speak of to bear on an area, and to recommend a built-in category.
  topics:
    default: [agent, fail, error, timeout, retr, prompt, reliab]
    performance: [agent, latenc, slow, timeout, speed]
    quality: [agent, accura, wrong, prompt, few-shot, example]
    safety: [agent, safe, budget, guard, prompt]
  remedies:
    timeout: 'time[- ]?outs?|deadlines?'
    retry: 'retry|retries|retried|retrying|back-?off'
    prompt: 'prompts?|instructions'
    examples: 'few-shot|in-context examples?|demonstrations'
  common: [what, which, that, this, with, from, have, does, would, should, could, about, when, there, their, improve]

spec:
  capabilities:
    - name: research-screen
      inputProjection: |
        {question, area, categories, document: $item, instructions: "Say whether the document is `relevant` to the question, and if not, the `reason`. Under `findings`, list each of `categories` of change that it advises or, with `against: true`, warns against, with a `quote` from it."}
      outputProjection: '{readings: .}'
      resultSchema:
        type: object
        required: [relevant]
        properties:
          relevant: {type: boolean}
          reason: {type: string}
          findings:
            type: array
            items:
              type: object
              required: [category, quote]
              properties: {category: {type: string}, quote: {type: string}, against: {type: boolean}}

  bindings:
    - name: scope
      when: .terms == null
      signal:
        question: '${ .question // "What would improve \(.area)?" }'
        terms: >-
          ${ (.question // "" | ascii_downcase | [scan("[a-z0-9]{4,}")]) - $semantic.common
          + (if .question then [] else $semantic.topics[.area] // $semantic.topics.default end) | unique }

    - name: search
      when: .terms != null and .searcher and .found == null
      worker:
        capability: research-search
        input: '{question, terms, area}'
        output: '{found: [(if type == "array" then . else .documents end)[] | {id: (.id // .url // .title | tostring), title: (.title // "" | tostring), text: (.text // .abstract // "" | tostring)}]}'

    - name: remove-duplicates
      when: .terms != null and (.found != null or (.searcher | not)) and .duplicates == null
      signal:
        duplicates: >-
          ${ .library + (.found // []) | to_entries | map(.value + {n: .key})
          | group_by(.text | ascii_downcase | [scan("[^\\s]+")][:400])
          | {kept: map(.[0].n) | sort, dropped: map(.[0].id as $first | .[1:][] | {id, reason: "the same as \($first)"})} }

    - name: ask-screener
      when: .duplicates != null and .screener and .readings == null
      capability: research-screen
      forEach: '(.library + (.found // [])) as $all | [$all[.duplicates.kept[]] | {id, title, text}]'
      onItemExhausted: SKIP

    - name: screen-as-read
      when: .readings != null and .screening == null
      signal:
        screening: >-
          ${ (.library + (.found // [])) as $all | .readings as $readings
          | [.duplicates.kept | to_entries[] | {n: .value, id: $all[.value].id, reading: $readings[.key]}]
          | {kept: map(select(.reading.relevant).n), readings: map({key: (.n | tostring), value: .reading}) | from_entries,
          dropped: map(select(.reading.relevant | not) | {id, reason: (if .reading then .reading.reason // "it is not relevant" else "it could not be screened" end)})} }

    - name: screen
      when: .duplicates != null and .screening == null and (.screener | not)
      signal:
        screening: >-
          ${ (.library + (.found // [])) as $all | .terms as $terms
          | [.duplicates.kept[] | {n: ., id: $all[.].id, fits: ("\($all[.].title) \($all[.].text)" | ascii_downcase | . as $text | any($terms[]; . as $term | $text | contains($term)))}]
          | {kept: map(select(.fits).n), dropped: map(select(.fits | not) | {id, reason: "it does not speak of the question"})} }

    - name: check-eligibility
      when: .screening != null and .eligibility == null
      signal:
        eligibility: >-
          ${ (.library + (.found // [])) as $all
          | [.screening.kept[] | {n: ., id: $all[.].id, fits: ($all[.].text | [scan("[^\\s]+")] | length >= 8)}]
          | {kept: map(select(.fits).n), dropped: map(select(.fits | not) | {id, reason: "it has no full text"})} }

    - name: extract
      when: .eligibility != null and .extraction == null
      signal:
        extraction: >-
          ${ (.library + (.found // [])) as $all | .categories as $categories | .screening.readings as $readings
          | [.eligibility.kept[] | . as $n | $all[$n] as $record | [$record.text | scan("[^.!?\\n]+[.!?]?")] as $sentences
          | {n: $n, id: $record.id, findings: [$categories[] | . as $category
          | if $readings then first($readings[$n | tostring].findings[]? | select(.category == $category))
          | {category, source: $record.id, quote: .quote[:300], against: (.against == true or $record.against == true)} else .
          | ($semantic.remedies[$category] // ($category | gsub("[^A-Za-z0-9]"; "."))) as $remedy
          | first($sentences[] | select(test("\\b(\($remedy))\\b"; "i")))
          | {category: $category, source: $record.id, quote: (.[:300] | gsub("^[\\s#]+"; "")), against: ($record.against == true)} end]}]
          | {kept: map(select(.findings != []).n), findings: map(.findings[]),
          dropped: map(select(.findings == []) | {id, reason: "it names no category of improvement"})} }

    - name: synthesise
      when: .extraction != null and .themes == null
      signal:
        themes: >-
          ${ .extraction.findings | group_by(.category)
          | map({category: .[0].category, for: map(select(.against | not) | {source, quote}), against: map(select(.against).source)}) }

    - name: hypothesise
      when: .themes != null and .hypotheses == null
      signal:
        hypotheses: >-
          ${ . as $case | [.themes[] | select((.for | length) > (.against | length)) | . as $theme
          | ([[$case.suspects[] | select(.category == $theme.category).target], [$case.suspects[].target], $case.agents[:3]]
          | first(.[] | select(. != [])) | unique[])
          | {category: $theme.category, target: ., sources: [$theme.for[].source],
          detail: "\($theme.for[0].quote) (\([$theme.for[:5][].source] | join(", ")))"}] }

    - name: report
      when: .hypotheses != null and .report == null
      signal:
        library: []
        found: []
        output: {concerns: '${ .hypotheses }'}
        report: >-
          ${ ((.library | length) + (.found // [] | length)) as $identified
          | {question, area, hypotheses, stages: ([{stage: "search", in: $identified, kept: $identified, dropped: 0, reasons: []}]
          + [("duplicates", "screening", "eligibility", "extraction") as $stage | .[$stage]
          | {stage: $stage, in: ((.kept | length) + (.dropped | length)), kept: (.kept | length), dropped: (.dropped | length), reasons: .dropped}])} }

  doneWhen: .report != null
