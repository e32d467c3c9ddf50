{{/* kplay's command line, as a list. */}}
{{- define "kplay.arguments" }}
{{- $arguments := concat (list .command) .playbooks }}

{{- $values := dict "namespace" .namespace "limit" .limit "image" .agentImage }}
{{- $_ := merge $values (dict "serial" .serial "wave-by" .waveBy "wave-pause" .wavePause) }}
{{- with .vars }}{{ $_ := set $values "extra-vars" (toRawJson .) }}{{ end }}
{{- if .podPatch }}{{ $_ := set $values "pod-patch" "/kplay/content/project/.pod-patch.yml" }}{{ end }}
{{- if .watches }}{{ $_ := merge $values (dict "interval" .interval "startup-taint" .startupTaint) }}{{ end }}
{{- if .serves }}{{ $_ := set $values "metrics-port" .metricsPort }}{{ end }}
{{- if .elects }}{{ $_ := set $values "leader-elect" .name }}{{ end }}
{{- if .git.url }}
  {{- $_ := merge $values (dict "git" .git.url "git-ref" .git.ref "git-path" .git.path) }}
  {{- $_ := set $values "git-status" (printf "%s-git" .name) }}
  {{- if .watches }}{{ $_ := set $values "git-interval" .git.interval }}{{ end }}
  {{- if .git.secret }}{{ $_ := set $values "git-credentials" "/kplay/git" }}{{ end }}
{{- end }}
{{- range $flag, $value := $values }}
  {{- /* Helm reads a number as a float, and would write a million as 1e+06. */}}
  {{- if kindIs "float64" $value }}{{ $value = int64 $value }}{{ end }}
  {{- if $value }}{{ $arguments = append $arguments (printf "--%s=%v" $flag $value) }}{{ end }}
{{- end }}

{{- range $flag, $on := dict "check" .check "record" .record "diff" .diff "ready-only" .readyOnly }}
  {{- if $on }}{{ $arguments = append $arguments (printf "--%s" $flag) }}{{ end }}
{{- end }}
{{- range .inventory }}{{ $arguments = append $arguments (printf "--inventory=%s" .) }}{{ end }}
{{- range .windows }}{{ $arguments = append $arguments (printf "--window=%s" .) }}{{ end }}
{{- range .secrets }}{{ $arguments = append $arguments (printf "--secret-folder=/kplay/secrets/%s" .) }}{{ end }}

{{- range concat $arguments (default list .args) }}
- {{ include "kplay.literal" . }}
{{- end }}
{{- end }}

{{/* The kubelet expands `$(NAME)`, and reads `$$` as `$`. */}}
{{- define "kplay.literal" }}{{ replace "$" "$$" . | toRawJson }}{{ end }}
