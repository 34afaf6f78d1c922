package dev.flushpoint.dataplane;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
    private static final String ROOT = "dev.flushpoint.dataplane";
    private static final JavaClasses MAIN = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages(ROOT);

    @Test
    void packagesHaveNoCycle() {
        slices().matching("dev.flushpoint.(**)").should().beFreeOfCycles().check(MAIN);
    }

    @Test
    void nothingDependsOnKubernetes() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.fabric8..", "io.quarkus..", "jakarta..", "dev.flushpoint.api..")
                .check(MAIN);
    }

    @Test
    void onlyTheLinuxPackageMakesForeignCalls() {
        noClasses()
                .that()
                .resideOutsideOfPackage(ROOT + ".linux")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("java.lang.foreign")
                .check(MAIN);
    }

    /** A tool that Java starts would keep all of the agent's capabilities. */
    @Test
    void noProcessIsStartedThroughJava() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(ProcessBuilder.class, Process.class)
                .check(MAIN);
    }

    /** IPVS mode also writes iptables rules. */
    @ParameterizedTest
    @CsvSource({"iptables, ipvs", "nftables, nftables", "ipvs, ipvs"})
    void aModeIsUsedOnlyByTheRootPackage(String mode, String alsoBy) {
        classes()
                .that()
                .resideInAPackage(ROOT + "." + mode)
                .should()
                .onlyHaveDependentClassesThat()
                .resideInAnyPackage(ROOT, ROOT + "." + mode, ROOT + "." + alsoBy)
                .check(MAIN);
    }

    @Test
    void onlyTheClockReadsTheTime() {
        noClasses()
                .that()
                .doNotBelongToAnyOf(MonotonicClock.class)
                .should()
                .callMethod(System.class, "nanoTime")
                .check(MAIN);
    }
}
