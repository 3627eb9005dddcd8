apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: systemd
localStorageCapacityIsolation: false
resolvConf: ""
clusterDNS: [127.0.0.1]
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
runtimeRequestTimeout: 10m
