- name: an update names the files that its diff changes
  case: update
  context: {improvement: imp-1, target: tax}
  mocks: {update: {output: {stdout: "--- a/vendor/tax.sh\n+++ b/vendor/tax.sh\n"}}}
  expect: .context.changedPaths == ["vendor/tax.sh"]
