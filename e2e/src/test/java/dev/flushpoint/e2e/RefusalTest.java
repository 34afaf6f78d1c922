package dev.flushpoint.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Verdict;
import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Flush;
import dev.flushpoint.e2e.lab.Kernel;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Services;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Each refusal names its cause and its fix. */
@ExtendWith(CleanNodes.class)
class RefusalTest {
    private static Flush probing(String service) {
        return Flush.start(Lab.IPTABLES, FlushKind.Rules, "service: {namespace: flushpoint, %s}".formatted(service));
    }

    @Test
    void aServiceOrPortThatIsNotThere() {
        probing("name: nothing")
                .assertRefused(Reason.ServiceNotFound, "flushpoint/nothing", "kubectl get services -n flushpoint");
        probing("name: flushpoint-echo, port: 81").assertRefused(Reason.PortNotFound, "no TCP port 81", "80 (http)");
        probing("name: flushpoint-echo").assertRefused(Reason.PortNotFound, "several TCP ports", "spec.service.port");
        probing("name: flushpoint-resync").assertRefused(Reason.ServiceNotProbeable, "no ready backend");
    }

    @Test
    void anInstallWithoutItsEndpointSlices() {
        Lab.kubectl("-n", Lab.NAMESPACE, "delete", "endpointslice", "flushpoint-resync-ipv4")
                .ok();
        try {
            Flush.start(Lab.NFTABLES, FlushKind.Rules, Flush.SHORT)
                    .assertRefused(Reason.ServiceNotFound, "An EndpointSlice of flushpoint/flushpoint-resync");
        } finally {
            Lab.upgrade("logLevel=info");
        }
    }

    @Test
    void anUnhealthyBaseline() {
        Services.create("deaf", 9999);
        Lab.eventually(() -> assertThat(Kernel.of(Lab.IPTABLES).iptables()).contains(":9999"));

        probing("name: deaf").assertRefused(Reason.BaselineUnhealthy, "flushpoint/deaf was unhealthy", "targetPort");
    }

    @Test
    void timesThatCannotGiveAnHonestResult() {
        Flush.start(Lab.IPTABLES, FlushKind.Rules, "maxOutage: 5s")
                .assertRefused(Reason.ObjectiveUnreachable, "not above the objective", "Raise maxOutage");
        Flush.start(Lab.IPTABLES, FlushKind.Rules, "maxOutage: 2m, trials: 3")
                .assertRefused(Reason.OverLimit, "limit of 5m", "limits.maxFaultDuration");
    }

    @Test
    void aFlushThatWouldOpenAFirewalledService() {
        Services.create(
                "private",
                "type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.0/24], ports: [{port: 80, targetPort: 8080}]");
        Services.setLoadBalancer("private", "198.18.0.200");

        Flush.start(Lab.NFTABLES, FlushKind.Filter)
                .assertRefused(Reason.WouldExposeService, "flushpoint/private", "Choose another flush");

        Lab.kubectl(
                        "-n",
                        Lab.NAMESPACE,
                        "patch",
                        "service/private",
                        "--type=merge",
                        "-p",
                        "spec: {loadBalancerSourceRanges: [192.0.2.0/24, 0.0.0.0/0]}")
                .ok();
        Flush.start(Lab.NFTABLES, FlushKind.Filter, "dryRun: true").awaitVerdict(Verdict.Planned);
    }

    @Test
    void aNodeWhoseRulesAreAlreadyBroken() {
        Lab.on(Lab.NFTABLES, "nft", "flush", "chain", "ip", "kube-proxy", "nat-output")
                .ok();
        try {
            Flush.start(Lab.NFTABLES, FlushKind.Rules)
                    .assertRefused(Reason.RulesOutOfSync, "IPv4 hook nat output is missing", "Restart kube-proxy");
        } finally {
            Lab.runProxy();
        }
    }
}
