package dev.flushpoint.e2e;

import dev.flushpoint.e2e.lab.CleanNodes;
import dev.flushpoint.e2e.lab.Differential;
import dev.flushpoint.e2e.lab.Lab;
import dev.flushpoint.e2e.lab.Watch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Starts the agent module's Differential on a node, beside real kube-proxy in each mode and with unusual settings. */
@ExtendWith(CleanNodes.class)
class DifferentialTest {
    @AfterEach
    void forgetIncidents() {
        new Watch(Lab.NFTABLES).forgetIncidents();
    }

    @Tag("gate")
    @ParameterizedTest
    @ValueSource(strings = {"iptables", "nftables"})
    void noFalseAlarmAndNoMissedBreak(String mode) {
        Lab.runProxy("--mode", mode, "--min-sync-period", "0s");
        Differential.run(Lab.NFTABLES, Integer.getInteger("cases", 20));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "--mode iptables --backend legacy --flag --masquerade-all",
                "--mode iptables --flag --detect-local-mode=InterfaceNamePrefix --flag --pod-interface-name-prefix=azv --flag --nodeport-addresses=198.18.0.0/24",
                "--mode iptables --proxy-version 1.29.4 --flag --cluster-cidr=",
                "--mode nftables --flag --detect-local-mode=InterfaceNamePrefix --flag --pod-interface-name-prefix=azv --flag --nodeport-addresses=0.0.0.0/0,::/0",
                "--mode nftables --proxy-version 1.31.4 --flag --masquerade-all --flag --feature-gates=LoadBalancerIPMode=false",
                "--mode nftables --proxy-version 1.33.4 --flag --nodeport-addresses=198.18.99.0/24"
            })
    void withOtherVersionsAndSettings(String options) {
        Lab.runProxy((options + " --min-sync-period 0s").split(" "));
        Differential.run(Lab.NFTABLES, 30);
    }
}
