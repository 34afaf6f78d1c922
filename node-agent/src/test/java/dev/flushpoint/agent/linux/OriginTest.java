package dev.flushpoint.agent.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class OriginTest {
    @Test
    void findsAPodByItsContainersLogAndGivesItNoUnit() {
        String id = "ab".repeat(32);
        String cgroups = "0::/kubepods.slice/cri-containerd-" + id + ".scope\n";
        assertThat(Origin.pod(
                        cgroups,
                        List.of("web-1_shop_app-" + "cd".repeat(32) + ".log", "guard-x7_security_scan-" + id + ".log")))
                .contains("security/guard-x7");
        assertThat(Origin.unit(cgroups)).isEmpty();
        assertThat(Origin.pod("0::/init.scope\n", List.of("guard-x7_security_scan-" + id + ".log")))
                .isEmpty();
    }
}
