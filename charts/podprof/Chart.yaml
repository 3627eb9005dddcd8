apiVersion: v2
name: podprof
description: On-CPU, off-CPU and allocation profiles of unmodified pods, from a ProfileSession
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
keywords: [profiling, ebpf, pprof]
