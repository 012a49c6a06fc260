import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.lucene.index.LeafReader;
import org.apache.lucene.search.CollectorManager;
import org.apache.lucene.search.DocIdStream;
import org.apache.lucene.search.ScoreMode;
import org.apache.lucene.search.SimpleCollector;
import org.apache.lucene.util.LongHeap;

/**
 * Gathers the matches of one segment and counts their values, a column at a time. Every document
 * has one value in each, so this does less than the facet module, which allows for any number.
 */
final class Refiners extends SimpleCollector implements CollectorManager<Refiners, Refiners> {
  record Value(String label, int count) {}

  private static final List<String> FIELDS = List.of("filetype", "author", "year", "size_range");
  private static final int VALUES = 20;

  private final LeafReader segment;
  private final int[] docs;
  private final int[] batch = new int[1024];
  int total;

  Refiners(LeafReader segment) {
    this.segment = segment;
    docs = new int[segment.maxDoc()];
  }

  @Override
  public Refiners newCollector() {
    total = 0;
    return this;
  }

  @Override
  public Refiners reduce(Collection<Refiners> collectors) {
    return this;
  }

  @Override
  public ScoreMode scoreMode() {
    return ScoreMode.COMPLETE_NO_SCORES;
  }

  @Override
  public void collect(int doc) {
    docs[total++] = doc;
  }

  @Override
  public void collect(DocIdStream stream) {
    for (int size; (size = stream.intoArray(batch)) > 0; total += size) {
      System.arraycopy(batch, 0, docs, total, size);
    }
  }

  List<Value> commonest() throws IOException {
    var found = new ArrayList<Value>();
    for (String field : FIELDS) {
      var column = segment.getSortedDocValues(field);
      int[] counts = new int[column.getValueCount()];
      for (int i = 0; i < total; i++) {
        column.advanceExact(docs[i]);
        counts[column.ordValue()]++;
      }
      var best = new LongHeap(VALUES);
      for (int ordinal = 0; ordinal < counts.length; ordinal++) {
        if (counts[ordinal] > 0) {
          best.insertWithOverflow((long) counts[ordinal] << 32 | ordinal);
        }
      }
      while (best.size() > 0) {
        int ordinal = (int) best.pop();
        found.add(new Value(column.lookupOrd(ordinal).utf8ToString(), counts[ordinal]));
      }
    }
    return found;
  }
}
