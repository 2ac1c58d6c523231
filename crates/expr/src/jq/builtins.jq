# Filters that jaq lacks, or answers differently from jq 1.7.

def infinite: 1.7976931348623157e308;
def nan: null;
def isnan: . == null;
def isinfinite: . == infinite or . == -infinite;
def isfinite: type == "number" and (isinfinite | not);
def isnormal: isfinite and . != 0;
def finites: select(isfinite);
def normals: select(isnormal);

# What jq reads as a number and JSON does not, such as `007`, `+1`, `.5` and `5.`.
def _loose_number:
  capture("^\\s*(?:\\+|(?<sign>-))?(?<digits>[0-9]+\\.?[0-9]*|\\.[0-9]+)(?<power>[eE][-+]?[0-9]+)?\\s*$")
  | (.sign // "") + ("0" + .digits | sub("^0+(?<last>[0-9])"; .last) | rtrimstr(".")) + (.power // "") | fromjson + 0;
def tonumber:
  if type == "number" then .
  else first((strings | try fromjson | numbers), (strings | _loose_number), error("cannot read a number in \(tojson)")) end;
def toboolean:
  if . == true or . == "true" then true
  elif . == false or . == "false" then false
  else error("cannot read a boolean in \(tojson)") end;
def toarray: if type == "array" then . else [.] end;

# Each of these three wraps jaq's filter of the same name, which the line before it still means.
def _ltrimstr($prefix): ltrimstr($prefix);
def ltrimstr($prefix): . as $text | try _ltrimstr($prefix) catch $text;
def _rtrimstr($suffix): rtrimstr($suffix);
def rtrimstr($suffix): . as $text | try _rtrimstr($suffix) catch $text;
def _reverse: reverse;
def reverse: if type == "string" then explode | _reverse | implode else . // [] | _reverse end;

def in(whole): . as $key | whole | has($key);
def inside(whole): . as $part | whole | contains($part);
def index($part): indices($part) | first;
def rindex($part): indices($part) | last;
def IN(values): . as $wanted | any(values; . == $wanted);
def IN(wanted; values): any(wanted; IN(values));
def INDEX(rows; key): reduce rows as $row ({}; . + {($row | key | tostring): $row});
def INDEX(key): INDEX(.[]; key);
def transpose: . as $rows | [range(map(length) | max // 0) as $column | [$rows[][$column]]];

def from_entries:
  reduce .[] as $entry ({};
    . + {($entry | .key // .k // .name // .Name // .K // .Key | tostring):
         ($entry | if has("value") then .value elif has("v") then .v else .Value end)});
def with_entries(f): to_entries | map(f) | from_entries;

# Last to first, so that one deletion does not move the next; and a path that is not there is not made.
def delpaths($paths):
  reduce ($paths | unique | reverse[]) as $path (.;
    if $path == [] then null
    elif getpath($path[:-1]) == null then .
    else getpath($path) |= empty end);
def del(f): delpaths([path(f)]);
def leaf_paths: paths(scalars);
def pick(f): . as $whole | reduce path(f) as $path (null; setpath($path; $whole | getpath($path)));

def bsearch($wanted):
  . as $sorted
  | {low: 0, high: (length - 1)}
  | until(.found or .low > .high;
      ((.low + .high) / 2 | floor) as $middle
      | if $sorted[$middle] == $wanted then .found = $middle
        elif $sorted[$middle] < $wanted then .low = $middle + 1
        else .high = $middle - 1 end)
  | .found // (-1 - .low);

def @base64d: tostring | . + ["", "", "==", "="][length % 4] | decode_base64;
def @json: tojson;
def @csv: map(if type == "string" then "\"" + (split("\"") | join("\"\"")) + "\"" end) | join(",");
def @tsv:
  map(if type == "string" then
    split("\\") | join("\\\\") | split("\t") | join("\\t") | split("\n") | join("\\n") | split("\r") | join("\\r")
  end) | join("\t");
