apiVersion: v2
name: podprof
description: Profiles of CPU time, waits, allocations and leaks in unmodified pods, from a ProfileSession
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
keywords: [profiling, ebpf, pprof]
