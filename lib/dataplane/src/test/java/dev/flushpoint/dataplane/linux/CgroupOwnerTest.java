package dev.flushpoint.dataplane.linux;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.Captured;
import java.util.List;
import org.junit.jupiter.api.Test;

class CgroupOwnerTest {
    private static final String POD = Captured.text("proc-cgroup.txt");
    private static final String ID = POD.substring(POD.lastIndexOf('/') + 1).strip();
    private static final List<String> LOGS =
            Captured.text("container-logs.txt").lines().toList();

    private static String in(String cgroup) {
        return POD.replace("/k8s.io/" + ID, cgroup);
    }

    @Test
    void criOsMonitorIsNotInTheContainer() {
        assertThat(HostProcess.inContainer(POD, ID)).isTrue();
        assertThat(HostProcess.inContainer(in("/kubepods.slice/crio-" + ID + ".scope/container"), ID))
                .isTrue();
        assertThat(HostProcess.inContainer(in("/kubepods.slice/crio-conmon-" + ID + ".scope"), ID))
                .isFalse();
    }

    @Test
    void findsAPodByItsContainersLogAndGivesItNoUnit() {
        String underSystemd = in("/kubepods.slice/cri-containerd-" + ID + ".scope");

        assertThat(CgroupOwner.pod(POD, LOGS)).contains("shop/plain");
        assertThat(CgroupOwner.pod(underSystemd, LOGS)).contains("shop/plain");
        assertThat(CgroupOwner.unit(underSystemd)).isEmpty();
        assertThat(CgroupOwner.pod(in("/init.scope"), LOGS)).isEmpty();
    }
}
