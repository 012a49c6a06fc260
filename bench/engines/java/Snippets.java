import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.tokenattributes.CharTermAttribute;
import org.apache.lucene.analysis.tokenattributes.OffsetAttribute;

/** The least that a highlighter does, since the jar lacks Lucene's own. */
final class Snippets {
  private static final int CHARACTERS = 220;

  /** The stretch of `text` with the most matches, which are set in bold. */
  static String best(Analyzer analyzer, String text, String[] stems) throws IOException {
    List<int[]> marks = marks(analyzer, text, stems);
    int first = 0;
    int most = 0;
    for (int from = 0, to = 0; to < marks.size(); to++) {
      while (from < to && marks.get(to)[1] - marks.get(from)[0] > CHARACTERS) {
        from++;
      }
      if (to - from + 1 > most) {
        first = from;
        most = to - from + 1;
      }
    }
    int at = most == 0 ? 0 : marks.get(first)[0];
    int end = Math.min(text.length(), at + CHARACTERS);
    var snippet = new StringBuilder();
    for (int[] mark : marks.subList(first, first + most)) {
      snippet.append(text, at, mark[0]).append("<b>").append(text, mark[0], mark[1]).append("</b>");
      at = mark[1];
    }
    return snippet.append(text, at, Math.max(at, end)).toString();
  }

  private static List<int[]> marks(Analyzer analyzer, String text, String[] stems)
      throws IOException {
    var marks = new ArrayList<int[]>();
    try (var tokens = analyzer.tokenStream(Search.FIELD, text)) {
      var term = tokens.addAttribute(CharTermAttribute.class);
      var offsets = tokens.addAttribute(OffsetAttribute.class);
      for (tokens.reset(); tokens.incrementToken(); ) {
        for (String stem : stems) {
          if (stem.contentEquals(term)) {
            marks.add(new int[] {offsets.startOffset(), offsets.endOffset()});
            break;
          }
        }
      }
      tokens.end();
    }
    return marks;
  }
}
