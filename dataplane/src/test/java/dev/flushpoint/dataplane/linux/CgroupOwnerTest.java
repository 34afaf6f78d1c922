package dev.flushpoint.dataplane.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class CgroupOwnerTest {
    @Test
    void criOsMonitorIsNotInTheContainer() {
        assertThat(HostProcess.inContainer("0::/kubepods.slice/crio-ab12.scope/container", "ab12"))
                .isTrue();
        assertThat(HostProcess.inContainer("0::/kubepods.slice/crio-conmon-ab12.scope", "ab12"))
                .isFalse();
    }

    @Test
    void findsAPodByItsContainersLogAndGivesItNoUnit() {
        String id = "ab".repeat(32);
        String cgroups = "0::/kubepods.slice/cri-containerd-" + id + ".scope\n";
        assertThat(CgroupOwner.pod(
                        cgroups,
                        List.of("web-1_shop_app-" + "cd".repeat(32) + ".log", "guard-x7_security_scan-" + id + ".log")))
                .contains("security/guard-x7");
        assertThat(CgroupOwner.unit(cgroups)).isEmpty();
        assertThat(CgroupOwner.pod("0::/init.scope\n", List.of("guard-x7_security_scan-" + id + ".log")))
                .isEmpty();
    }
}
