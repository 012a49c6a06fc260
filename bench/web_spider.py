"""Scrapy's part in the web benchmark: fetch every page under an address, and keep nothing."""

import sys

from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

SETTINGS = {
    "CONCURRENT_REQUESTS": 32,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
    "DOWNLOAD_DELAY": 0,
    "COOKIES_ENABLED": False,
    "ROBOTSTXT_OBEY": False,
    "TELNETCONSOLE_ENABLED": False,
    "HTTPPROXY_ENABLED": False,
    "LOG_LEVEL": "ERROR",
}


def main(start: str) -> None:
    """Prints how many pages were fetched."""
    tree = start.rpartition("/")[0].replace(".", r"\.")

    class Follower(CrawlSpider):
        name = "follower"
        start_urls = (start,)
        rules = (Rule(LinkExtractor(allow=f"^{tree}/")),)

    process = CrawlerProcess(SETTINGS)
    crawler = process.create_crawler(Follower)
    process.crawl(crawler)
    process.start()
    print(crawler.stats.get_value("downloader/response_status_count/200", 0))


if __name__ == "__main__":
    main(sys.argv[1])
