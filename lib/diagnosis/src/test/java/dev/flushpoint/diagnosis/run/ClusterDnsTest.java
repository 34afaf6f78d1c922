package dev.flushpoint.diagnosis.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.diagnosis.run.ClusterDns.Candidate;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterDnsTest {
    /** Each Service is NAME=ADDRESS, and serves DNS unless its name ends in "web". */
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            the usual name wins    | 10.96.0.1 | kube-system/a=10.96.0.2 kube-system/kube-dns=10.96.0.10                | kube-system/kube-dns
            RKE2 with a node cache | 10.43.0.1 | kube-system/upstream=10.43.200.7 kube-system/rke2-coredns=10.43.0.10   | kube-system/rke2-coredns
            Kubespray              | 10.9.0.1  | kube-system/web=10.9.0.2 kube-system/coredns=10.9.0.3 shop/a=10.9.0.10 | kube-system/coredns
            OpenShift              | 172.9.0.1 | shop/dns=172.9.0.2 openshift-dns/dns-default=172.9.0.10                | openshift-dns/dns-default
            IPv6                   | fd00::1   | shop/dns=fd00::10 dns/coredns=fd00::a                                  | dns/coredns
            a tenant's name server | 10.96.0.1 | shop/kube-dns=10.96.0.2 shop/dns=10.96.7.10 shop/web=10.96.0.10        | kube-system/kube-dns
            """)
    void findsTheClusterDns(String cluster, String apiService, String services, String expected) {
        List<Candidate> all = Stream.concat(
                        Stream.of(new Candidate("default/kubernetes", InetAddress.ofLiteral(apiService), false)),
                        Stream.of(services.split(" "))
                                .map(service -> service.split("=", 2))
                                .map(parts -> new Candidate(
                                        parts[0], InetAddress.ofLiteral(parts[1]), !parts[0].endsWith("web"))))
                .toList();

        assertThat(ClusterDns.among(all)).as(cluster).isEqualTo(expected);
    }
}
