# bin/: Kubernetes and etcd.
micromamba create -yq -p "$PWD/conda" -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34
download debs etcd-server
unpack etcd debs/*.deb
mkdir bin
mv conda/bin/{kube-apiserver,kube-controller-manager,kube-scheduler,kubelet,kubectl} etcd/usr/bin/etcd bin/
rm -r conda debs etcd
