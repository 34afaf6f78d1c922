package dev.flushpoint.dataplane.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostCgroupsTest {
    private static final List<String> HYBRID = List.of(
            "25 24 0:22 / /sys/fs/cgroup ro shared:9 - tmpfs tmpfs ro,mode=755",
            "26 25 0:23 / /sys/fs/cgroup/unified rw shared:10 - cgroup2 cgroup2 rw,nsdelegate",
            "27 25 0:24 / /sys/fs/cgroup/systemd rw shared:11 - cgroup cgroup rw,xattr,name=systemd",
            "30 25 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset",
            "31 25 0:28 /docker/abc /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct");

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "0::/init.scope | /sys/fs/cgroup/unified/init.scope",
                "1:name=systemd:/init.scope | /sys/fs/cgroup/systemd/init.scope",
                "3:cpuset:/ | /sys/fs/cgroup/cpuset",
                "4:cpu,cpuacct:/docker/abc/init | /sys/fs/cgroup/cpu,cpuacct/init",
                "4:cpu,cpuacct:/docker/other |",
                "5:memory:/ |"
            })
    void findsWhereACgroupIsMounted(String line, String folder) {
        assertThat(HostCgroups.folder(line, HYBRID).orElse(null)).isEqualTo(folder);
    }
}
