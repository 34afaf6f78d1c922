package dev.flushpoint.cli.view;

import dev.flushpoint.api.Text;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A report's content, independent of its format.
 *
 * @param verdict the result, in a word or two
 * @param opening what a reader needs first
 */
public record Report(String title, String verdict, List<Fact> opening, List<Section> sections) {
    static final String CAUSE = "Cause";
    static final String BLAST_RADIUS = "Blast radius";
    static final String WHAT_TO_DO = "What to do";

    /** Leaves out what is empty. */
    public Report {
        opening = Fact.stated(opening);
        sections = sections.stream().filter(section -> !section.isEmpty()).toList();
    }

    /** Several reports as one, with the verdict of the first. */
    public static Report of(String title, List<Report> worstFirst) {
        return worstFirst.size() == 1
                ? worstFirst.getFirst()
                : new Report(
                        title,
                        worstFirst.getFirst().verdict,
                        List.of(new Fact("Result", tally(worstFirst))),
                        sectionsOf(worstFirst).toList());
    }

    static String tally(List<Report> reports) {
        return "%s: %s."
                .formatted(
                        Text.count(reports.size(), "experiment"),
                        reports.stream()
                                .collect(Collectors.groupingBy(Report::verdict, TreeMap::new, Collectors.counting()))
                                .entrySet()
                                .stream()
                                .map(count -> count.getValue() + " " + count.getKey())
                                .collect(Collectors.joining(", ")));
    }

    /** Every report's opening comes before any report's detail. */
    static Stream<Section> sectionsOf(List<Report> reports) {
        Stream<Section> openings =
                reports.stream().map(report -> new Section.Facts(report.verdict + ": " + report.title, report.opening));
        return Stream.concat(
                openings,
                reports.stream()
                        .flatMap(report -> Stream.concat(
                                Stream.of(new Section.Facts("In detail", List.of(new Fact("Of", report.title)))),
                                report.sections.stream())));
    }
}
