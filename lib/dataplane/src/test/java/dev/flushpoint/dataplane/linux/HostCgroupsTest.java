package dev.flushpoint.dataplane.linux;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.dataplane.Captured;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class HostCgroupsTest {
    private static final String MOUNTS = Captured.text("proc-mountinfo.txt");
    private static final List<String> CGROUPS =
            Captured.text("proc-cgroup.txt").lines().toList();
    private static final String CPU = CGROUPS.get(8);
    private static final String ID = CPU.substring(CPU.lastIndexOf('/') + 1);

    @Test
    void findsWhereEachCgroupOfEitherVersionIsMounted() {
        assertThat(CGROUPS)
                .map(line -> HostCgroups.folder(line, MOUNTS.lines().toList()).orElseThrow())
                .isEqualTo(Stream.of(
                                "systemd", "pids", "blkio", "freezer", "devices", "memory", "cpuset", "cpuacct", "cpu",
                                "unified")
                        .map(mount -> "/sys/fs/cgroup/%s/k8s.io/%s".formatted(mount, ID))
                        .toList());
    }

    /** As on a node that is itself a container. */
    @Test
    void aMountOfPartOfAHierarchyHoldsOnlyThatPart() {
        List<String> mounts = MOUNTS.replace(" / /sys/fs/cgroup/cpu ", " /k8s.io /sys/fs/cgroup/cpu ")
                .lines()
                .toList();

        assertThat(HostCgroups.folder(CPU, mounts)).contains("/sys/fs/cgroup/cpu/" + ID);
        assertThat(HostCgroups.folder(CPU.replace("k8s.io", "other"), mounts)).isEmpty();
    }

    @Test
    void controllersThatShareAHierarchyNeedAMountThatHasThemAll() {
        String both = CPU.replace("cpu", "cpu,cpuacct");

        assertThat(HostCgroups.folder(both, MOUNTS.lines().toList())).isEmpty();
        assertThat(HostCgroups.folder(
                        both, MOUNTS.replaceAll("cpu\\b", "cpu,cpuacct").lines().toList()))
                .contains("/sys/fs/cgroup/cpu,cpuacct/k8s.io/" + ID);
    }
}
