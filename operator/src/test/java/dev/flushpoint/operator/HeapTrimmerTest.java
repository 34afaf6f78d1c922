package dev.flushpoint.operator;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class HeapTrimmerTest {
    private final AtomicLong mebibytes = new AtomicLong(20);
    private int collections;
    private final HeapTrimmer trimmer = new HeapTrimmer(() -> mebibytes.get() << 20, () -> collections++);

    private int collectionsAt(long size) {
        mebibytes.set(size);
        trimmer.trimIfGrown();
        return collections;
    }

    @Test
    void aBurstOfWorkIsCollectedAndSlightGrowthIsNot() {
        assertThat(collectionsAt(25)).isZero();
        assertThat(collectionsAt(150)).isOne();
    }

    @Test
    void aHeapThatIsAllInUseIsNotCollectedAgainAndAgain() {
        assertThat(collectionsAt(200)).isOne();
        assertThat(collectionsAt(200)).isOne();
        assertThat(collectionsAt(400)).isEqualTo(2);
    }

    @Test
    void aLargeHeapMayGrowByMoreThanASmallOne() {
        long growth = 1;
        while (collectionsAt(20 + growth) == 0) {
            growth++;
        }
        assertThat(collectionsAt(1_000)).isEqualTo(2);
        assertThat(collectionsAt(1_000 + growth)).isEqualTo(2);
    }
}
